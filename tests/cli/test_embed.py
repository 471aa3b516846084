import json
import os
import pkgutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import AutoImageProcessor, AutoModel, AutoProcessor, AutoTokenizer

from pickwise.embedding.texts import TextEncoder
from pickwise.embedding.workspace import workspace
from pickwise.tables import read_items
from support.embedding import EMBED_IMAGES, EMBED_TEXTS, save_images, written
from support.tiny_models import (
    WIDTH,
    add_steps,
    save_image_model,
    save_paired_model,
    save_text_model,
)

TEXTS = ["a rather long sentence", "hi", "in between", "one more", "the end"]
POOLED = {"embedding_dimension": WIDTH}


@pytest.fixture
def texts(offline):
    Path("texts.csv").write_text("text,label\n" + "".join(f"{t},{len(t) % 2}\n" for t in TEXTS))
    return save_text_model(Path("model"))


@pytest.fixture
def images(offline):
    save_images("cat/a.png", "cat/b.JPG", "dog/a.png")
    return save_image_model(Path("model"))


@torch.inference_mode()
def token_states(prompt=""):
    """Each text alone, so that no padding can play a part."""
    model, tokenizer = AutoModel.from_pretrained("model"), AutoTokenizer.from_pretrained("model")
    inputs = (tokenizer(prompt + text, return_tensors="pt") for text in TEXTS)
    return [model(**tokens).last_hidden_state[0].numpy() for tokens in inputs]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (None, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "include_prompt": True}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda s: s.sum(0) / len(s) ** 0.5),
        ({"pooling_mode": "weightedmean"}, lambda s: np.average(s, 0, range(1, len(s) + 1))),
        ({"pooling_mode": ["mean", "cls"]}, lambda s: np.concatenate([s.mean(0), s[0]])),
    ],
)
def test_texts_are_pooled_as_their_model_says(offline, texts, pooling, pool):
    if pooling:
        add_steps(texts, Pooling=pooling | POOLED)
    offline(EMBED_TEXTS)
    found = written()
    assert list(found) == ["id", "vector", "label", "text"]
    assert (found["id"], found["text"]) == (["0", "1", "2", "3", "4"], TEXTS)
    np.testing.assert_allclose(found["vector"], list(map(pool, token_states())), atol=1e-5)


def test_dense_and_normalising_steps_follow_the_pooling(offline, texts):
    dense = {"in_features": WIDTH, "out_features": 3, "bias": False}
    add_steps(
        texts,
        Pooling={"pooling_mode": "cls"} | POOLED,
        Dense=dense | {"activation_function": "torch.nn.modules.activation.Tanh"},
        Normalize={},
    )
    weights = torch.linspace(-1, 1, 3 * WIDTH).reshape(3, WIDTH)
    save_file({"linear.weight": weights}, "model/Dense/model.safetensors")
    offline(EMBED_TEXTS)
    expected = np.tanh(np.array([states[0] for states in token_states()]) @ weights.numpy().T)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(written()["vector"], expected, atol=1e-5)


def test_a_dense_step_keeps_its_residual_and_is_never_unpickled(offline, texts):
    dense = {"in_features": WIDTH, "out_features": WIDTH, "bias": False, "use_residual": True}
    add_steps(texts, Pooling={"pooling_mode": "cls"} | POOLED, Dense=dense)
    weights = {"linear.weight": torch.eye(WIDTH)}
    torch.save(weights, "model/Dense/pytorch_model.bin")
    assert "pickled weights" in offline.refusal(EMBED_TEXTS)
    save_file(weights, "model/Dense/model.safetensors")
    offline(EMBED_TEXTS)
    expected = [states[0] + np.tanh(states[0]) for states in token_states()]
    np.testing.assert_allclose(written()["vector"], expected, atol=1e-5)


def test_a_models_own_code_is_never_run(offline, texts):
    Path("model/step.py").write_text("open('ran', 'w').close()")
    Path("model/modules.json").write_text('[{"name": "0", "path": "", "type": "step.Step"}]')
    assert "third-party code" in offline.refusal(EMBED_TEXTS)
    assert not Path("ran").exists()


def test_a_models_prompt_and_length_hold_unless_a_prompt_is_given(offline, texts):
    add_steps(texts, Pooling={"pooling_mode": "mean"} | POOLED)
    settings = {"prompts": {"own": "topic "}, "default_prompt_name": "own", "truncate_dim": 5}
    Path("model/config_sentence_transformers.json").write_text(json.dumps(settings))
    for option, prompt in {"": "topic ", "--prompt 'query '": "query ", "--prompt ''": ""}.items():
        offline(f"{EMBED_TEXTS} {option}")
        expected = [states.mean(0)[:5] for states in token_states(prompt)]
        np.testing.assert_allclose(written()["vector"], expected, atol=1e-5)


@torch.inference_mode()
def test_a_paired_model_takes_images_of_any_shape_and_texts_as_texts(offline):
    model = AutoModel.from_pretrained(save_paired_model(Path("model")))
    processor = AutoProcessor.from_pretrained("model")
    save_images("a.png")
    Image.open("photos/a.png").resize((40, 8)).save("photos/b.png")
    offline(EMBED_IMAGES)
    pixels = [np.array(Image.open(path)) for path in written()["image"]]
    inputs = processor.image_processor(pixels, return_tensors="pt")
    expected = model.get_image_features(**inputs).pooler_output
    np.testing.assert_allclose(written()["vector"], expected.numpy(), atol=1e-5)
    texts = ["hi", "photos/a.png"]
    Path("texts.csv").write_text("\n".join(["text", *texts]))
    offline(EMBED_TEXTS)
    inputs = processor.tokenizer(texts, padding="max_length", return_tensors="pt")
    expected = model.get_text_features(**inputs).pooler_output
    np.testing.assert_allclose(written()["vector"], expected.numpy(), atol=1e-5)


@torch.inference_mode()
def test_a_masked_autoencoder_sees_the_whole_image_every_time(offline):
    save_images("a.png"), save_image_model(Path("model"), "mae")
    offline(EMBED_IMAGES)
    first = written()["vector"]
    Path("out.parquet").unlink()
    offline(EMBED_IMAGES)
    assert written()["vector"] == first
    pixels = np.array(Image.open("photos/a.png"))
    inputs = AutoImageProcessor.from_pretrained("model")(pixels, return_tensors="pt")
    states = AutoModel.from_pretrained("model", mask_ratio=0.0)(**inputs).last_hidden_state
    np.testing.assert_allclose(first, states[:, 0].numpy(), atol=1e-5)


def test_a_timm_model_names_its_extra(offline, images, monkeypatch):
    backends = "transformers.utils.import_utils.BACKENDS_MAPPING"
    _, message = (known := pkgutil.resolve_name(backends))["timm"]
    monkeypatch.setitem(known, "timm", (lambda: False, message))
    Path("model/config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    assert "pip install '.[timm]'" in offline.refusal(EMBED_IMAGES)


def test_a_vector_that_is_computed_again_stays_exactly_as_it_was(offline, texts, monkeypatch):
    offline(EMBED_TEXTS)
    before, encode = written()["vector"], TextEncoder.encode
    monkeypatch.setattr(TextEncoder, "encode", lambda *given: encode(*given) * (1 + 1e-6))
    os.utime("model/config.json", (0, 0))
    assert offline.json(EMBED_TEXTS)["computed"] == len(TEXTS)
    assert written()["vector"] == before


def test_a_table_keeps_its_ids_and_names_its_empty_texts(offline, texts):
    Path("texts.csv").write_text(f"Survey\n\nID;Answer\n007;{'long ' * 500}\nNA;\nc;no\nd;no\n")
    report = offline.json(f"{EMBED_TEXTS} --text-column answer")
    assert (report["skipped"], report["computed"]) == ({"line 5": "the text is empty"}, 2)
    assert (list(written()), written()["id"]) == (["id", "vector", "text"], ["007", "c", "d"])


@pytest.mark.parametrize(
    ("kind", "pick"),
    [
        ("dinov2", lambda output: output.pooler_output),
        ("vit", lambda output: output.last_hidden_state[:, 0]),
        ("resnet", lambda output: output.last_hidden_state.mean((2, 3))),
        ("ijepa", lambda output: output.last_hidden_state.mean(1)),
    ],
)
def test_images_get_their_models_vectors(offline, kind, pick):
    names = ["cat/a.png", "cat/b.JPG", "dog/a.png"]
    save_images(*names), save_image_model(Path("model"), kind)
    offline(f"{EMBED_IMAGES} --batch-size 2")
    found = written()
    assert (found["id"], found["label"]) == (names, ["cat", "cat", "dog"])
    assert found["image"] == [str(Path("photos", name).resolve()) for name in names]
    pixels = [np.array(Image.open(path)) for path in found["image"]]
    inputs = AutoImageProcessor.from_pretrained("model")(pixels, return_tensors="pt")
    with torch.inference_mode():
        expected = pick(AutoModel.from_pretrained("model")(**inputs))
    np.testing.assert_allclose(found["vector"], expected.numpy(), atol=1e-5)


def test_unreadable_images_are_named_and_the_rest_are_written(offline, images):
    Path("photos/cat/words.jpg").write_text("not an image")
    Path("photos/cat/cut.png").write_bytes(Path("photos/cat/a.png").read_bytes()[:200])
    Path("photos/cat/gone.png").symlink_to("nowhere")
    Path("photos/cat/loop").symlink_to("..")
    Image.new("RGB", (1, 5000)).save("photos/cat/strip.png")
    os.mkfifo("photos/cat/pipe.png")
    for hidden in ("photos/cat/._a.png", "photos/notes.txt"):
        Path(hidden).touch()
    result = offline.run(EMBED_IMAGES)
    named = {line.split()[1] for line in result.stderr.splitlines() if line.startswith("Skipped")}
    bad = ("words.jpg", "cut.png", "gone.png", "strip.png", "pipe.png")
    assert named == {f"cat/{name}:" for name in bad}
    assert written()["id"] == ["cat/a.png", "cat/b.JPG", "dog/a.png"]


def test_an_interrupted_run_resumes(offline, texts, monkeypatch):
    encode, seen = TextEncoder.encode, []

    def interrupted(self, prepared):
        if len(seen) == 4:  # the model's two trials at loading, and two batches
            raise KeyboardInterrupt
        seen.append(prepared)
        return encode(self, prepared)

    with monkeypatch.context() as patch:
        patch.setattr(TextEncoder, "encode", interrupted)
        offline.run(f"{EMBED_TEXTS} --batch-size 2", 1)
    assert not Path("out.parquet").exists()
    assert offline.json(EMBED_TEXTS)["computed"] == 1
    np.testing.assert_allclose(written()["vector"], [s.mean(0) for s in token_states()], atol=1e-5)
    assert not Path("out.parquet.partial").exists()


def test_a_later_run_computes_only_what_changed_and_imports_cleanly(pickwise, client, images):
    pickwise(EMBED_IMAGES)
    pickwise("import out.parquet --pool p")
    save_images("dog/new.png")
    assert pickwise.json(EMBED_IMAGES)["computed"] == 1
    report = pickwise.json("import out.parquet --pool p")
    assert (report["added"], report["unchanged"]) == (1, 3)
    path = str(Path("photos/dog/new.png").resolve())
    assert client.get_items("p", ["dog/new.png"]).attributes == {"image": [path]}
    before = written()["vector"]
    Image.new("RGB", (24, 20), "red").save("photos/cat/a.png")
    assert pickwise.json(f"{EMBED_IMAGES} --no-labels")["computed"] == 1
    assert written()["vector"][0] != before[0]
    assert written()["vector"][1:] == before[1:]
    assert read_items(Path("out.parquet")).labels is None


def test_another_model_reuses_nothing(offline, texts):
    offline(EMBED_TEXTS)
    save_text_model(texts, seed=1)
    assert offline.json(EMBED_TEXTS)["computed"] == len(TEXTS)


def test_two_runs_do_not_write_one_file(offline, texts):
    with workspace(Path("out.parquet")) as space:
        assert "another run is writing" in offline.refusal(EMBED_TEXTS)
        space.draft.touch()


def test_a_model_that_cannot_serve_is_refused(offline, texts):
    save_images("a.png")
    assert "cannot load 'model' as a model for images" in offline.refusal(EMBED_IMAGES)
    weights = load_file("model/model.safetensors")
    save_file(dict(list(weights.items())[1:]), "model/model.safetensors", {"format": "pt"})
    assert "lacks the weights" in offline.refusal(EMBED_TEXTS)
    torch.save(weights, "model/pytorch_model.bin")
    Path("model/model.safetensors").unlink()
    assert "model.safetensors" in offline.refusal(EMBED_TEXTS)
    assert not Path("out.parquet").exists()


def test_a_model_without_its_tokenizer_is_refused(offline, texts):
    for file in texts.glob("tokenizer*"):
        file.unlink()
    assert "lacks its tokenizer" in offline.refusal(EMBED_TEXTS)
    assert "no model folder './gone'" in offline.refusal(f"{EMBED_TEXTS} --model ./gone")


def test_a_faulty_source_is_refused_before_any_model_loads(offline):
    Path("photos").mkdir()
    assert "has no images" in offline.refusal(EMBED_IMAGES)
    Path("texts.csv").write_text("id,text\na,one\na,two\n")
    assert "id 'a' comes twice" in offline.refusal(EMBED_TEXTS)
    Path("texts.parquet").touch()
    assert "SOURCE itself" in offline.refusal("embed texts.parquet --out texts.parquet", 2)
