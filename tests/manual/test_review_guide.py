def test_the_review_examples_settle_eighty_disputes(run_examples):
    names = run_examples("docs/review.md")
    assert set(names["answers"]) == set(names["slips"])
    assert [vote.answer.label.class_name for vote in names["item"].votes] == ["9"]
