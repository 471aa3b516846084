def test_the_exported_example_reads_new_digits_as_predict_does(run_examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/models.md")
    assert (names["digits"][1500:].astype(str) == names["labels"]).mean() > 0.8
    assert (
        names["client"].predict("reader", vectors=names["vectors"][1500:]).labels == names["labels"]
    )
