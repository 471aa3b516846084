def test_the_erasing_example_takes_two_letters_out_and_keeps_one_label(run_examples):
    client = run_examples("docs/erasing.md")["client"]
    assert client.get_pool("letters").size == 98
    assert client.labels("urgency") == {"letter-1": "urgent"}
