def test_the_examples_move_a_campaign_to_the_vectors_of_whole_digits(run_examples):
    names = run_examples("docs/changes.md")
    assert "would do better on 'whole' than on 'top-rows'" in names["comparison"].verdict
    assert {"zero", "eight"} <= names["clone"].campaign.class_counts.keys()
