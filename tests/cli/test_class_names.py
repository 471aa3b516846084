"""A pool's record of its model, and the texts that the commands embed with it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from pickwise.embedding.class_texts import plain_words
from pickwise_client import EmbeddingModel
from support.embedding import EMBED_IMAGES, EMBED_TEXTS, save_images, written
from support.tiny_models import WIDTH, save_image_model, save_paired_model, save_text_model

TEXTS = ["card arrival", "top up", "annual crop", "where is it", "money back", "zzz"]
CREATE = "campaign create c --pool p --classes card_arrival,top-up"
IMPORT = "import out.parquet --pool p"


def embed_texts(pickwise, options="", texts=TEXTS):
    Path("texts.csv").write_text("\n".join(["text", *texts]))
    pickwise(f"{EMBED_TEXTS} {options}")
    return dict(zip(texts, written()["vector"], strict=True))


@pytest.fixture
def vector_of(pickwise):
    """A pool `p` of the texts, embedded with a prompt."""
    save_text_model(Path("model"))
    vectors = embed_texts(pickwise, "--prompt 'query '")
    pickwise(IMPORT)
    return vectors


@pytest.fixture
def holds(service):
    def check(vector_of, texts_by_class):
        held = service.engine.campaign("c").state.class_vectors.by_class()
        assert held.keys() == texts_by_class.keys()
        for name, texts in texts_by_class.items():
            np.testing.assert_allclose(held[name], [vector_of[t] for t in texts], atol=1e-5)

    return check


@pytest.mark.parametrize(
    ("name", "words"),
    {
        "card_arrival": "card arrival",
        "AnnualCrop": "annual crop",
        "top-up": "top up",
        "ATMSupport": "atm support",
        "FAQs": "faqs",
        "iPhone": "iphone",
        "Lost PayPal card": "lost paypal card",
        "rec.sport.hockey": "rec sport hockey",
        "REFUND__DUE": "refund due",
        "森": "森",
        "7": "",
        "B": "",
        "LABEL_0": "",
    }.items(),
)
def test_a_name_becomes_plain_words(name, words):
    assert plain_words(name) == words


def test_a_pool_records_its_model_and_refuses_anothers_vectors(pickwise, client, vector_of):
    folder = str(Path("model").resolve())
    assert client.get_pool("p").model == EmbeddingModel(name=folder, prompt="query ")
    assert pickwise.json("pool show p")["model"] == folder and folder in pickwise("pool list")
    save_text_model(Path("other"), seed=1)
    pickwise("embed texts.csv --out other.parquet --model other")
    more = "import other.parquet --pool p --id-prefix more-"
    assert f"was embedded with {folder}, but other.parquet with" in pickwise.refusal(more)
    assert client.get_pool("p").size == 6
    assert pickwise.json(f"{more} --model model")["added"] == 6


def test_create_embeds_the_names_as_the_pools_own_texts_were(
    pickwise, vector_of, holds, monkeypatch
):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    said = pickwise.run(f"{CREATE},AnnualCrop,7").stderr
    assert "Embedded 3 class names, such as 'card arrival'," in said and "left out: '7'" in said
    names = {"card_arrival": ["card arrival"], "top-up": ["top up"], "AnnualCrop": ["annual crop"]}
    holds(vector_of, names)
    assert pickwise("campaign show c").splitlines()[-1].split() == ["top-up", "0", "1"]
    assert pickwise.json("export predictions c --out predicted.csv")["rows"] == 6
    assert pickwise.json("export labels c --out labels.csv")["rows"] == 0


def test_descriptions_take_the_place_of_their_classes_names(pickwise, vector_of, holds):
    Path("about.csv").write_text(
        "Our intents\n\nClass;Description\ntop-up;where is it\ncard_arrival;\ntop-up;money back\n"
    )
    assert "and 2 descriptions" in pickwise.run(f"{CREATE} --descriptions about.csv").stderr
    holds(vector_of, {"card_arrival": ["card arrival"], "top-up": ["where is it", "money back"]})
    for table, words in {
        "class,description\nrefund,zzz": "describes 'refund', but the classes are",
        "class,description\nTop-Up,zzz": "look like one class",
        "class,description\n,zzz": "line 2: the description has no class",
        "class,notes\ntop-up,zzz": "no column 'description'",
    }.items():
        Path("bad.csv").write_text(table)
        assert words in pickwise.refusal("campaign update c --descriptions bad.csv")


def test_update_names_new_classes_only_where_the_others_are_named(pickwise, vector_of, holds):
    assert pickwise.run(f"{CREATE} --no-names").stderr == ""
    pickwise("campaign update c --add-class zzz")
    holds(vector_of, {})
    Path("about.csv").write_text("class,description\ntop-up,money back\n")
    pickwise("campaign update c --descriptions about.csv")
    pickwise("campaign update c --classes top-up,card_arrival --names")
    pickwise("campaign update c --add-class AnnualCrop")
    pickwise("campaign update c --add-class zzz --no-names")
    kept = {"top-up": ["money back"], "card_arrival": ["card arrival"]}
    holds(vector_of, kept | {"AnnualCrop": ["annual crop"]})
    pickwise("campaign update c --classes top-up --clear-class-vectors --names")
    holds(vector_of, {"top-up": ["top up"]})
    pickwise("campaign update c --clear-class-vectors")
    holds(vector_of, {})


def test_update_says_that_a_template_leaves_the_earlier_vectors(pickwise, vector_of, holds):
    pickwise(CREATE)
    said = pickwise.run("campaign update c --name-template 'about {}'").stderr
    assert "'card_arrival', 'top-up' stay" in said and "--clear-class-vectors" in said
    holds(vector_of, {"card_arrival": ["card arrival"], "top-up": ["top up"]})
    assert "stay" not in pickwise.run("campaign update c --names --clear-class-vectors").stderr


@pytest.mark.parametrize("lacking", ["extra", "folder", "weights", "record"])
def test_a_campaign_is_made_without_names_unless_they_were_asked_for(
    pickwise, client, vector_of, holds, monkeypatch, lacking
):
    shutil.copytree("model", "copy")
    if lacking == "extra":
        monkeypatch.setattr("pickwise.cli.text_model.find_spec", lambda name: None)
    elif lacking == "folder":
        shutil.rmtree("model")
    elif lacking == "weights":
        Path("model/model.safetensors").unlink()
    else:
        client.delete_pool("p")
        client.create_pool("p", WIDTH)
    cause = {"extra": "the extra `embed`", "weights": "cannot load"}.get(lacking, "--model names")
    Path("about.csv").write_text("class,description\ntop-up,money back\n")
    for option in ("--descriptions about.csv", "--names"):
        assert cause in pickwise.refusal(f"{CREATE} {option}")
    assert cause in pickwise.refusal("search p hello")
    (line,) = pickwise.run(CREATE).stderr.splitlines()
    assert line.startswith("The class names were not used: ") and cause in line
    holds(vector_of, {})
    if lacking != "extra":
        pickwise("campaign update c --model copy")
        plain = embed_texts(pickwise) if lacking == "record" else vector_of
        holds(plain, {"card_arrival": ["card arrival"], "top-up": ["top up"]})


def test_a_model_of_another_dimension_is_refused(pickwise, client):
    save_text_model(Path("model"))
    client.create_pool("p", 5)
    assert "dimension 16, but pool 'p' has 5" in pickwise.refusal(f"{CREATE} --model model")
    assert not client.list_campaigns()


def test_names_of_images_go_through_the_text_tower_as_captions(pickwise, holds):
    save_images("a.png", "b.png")
    save_paired_model(Path("model"))
    pickwise(EMBED_IMAGES)
    pickwise(IMPORT)
    captions = ["a photo of card arrival.", "a photo of top up.", "a scan of top up"]
    vector_of = embed_texts(pickwise, texts=captions)
    pickwise(CREATE)
    holds(vector_of, {"card_arrival": captions[:1], "top-up": captions[1:2]})
    again = "--classes top-up --clear-class-vectors --name-template 'a scan of {}'"
    pickwise(f"campaign update c {again}")
    holds(vector_of, {"top-up": captions[2:]})
    assert {Path(row["image"]).name for row in pickwise.json("search p cat")} == {"a.png", "b.png"}


def test_a_model_with_no_text_tower_still_gets_its_campaign(pickwise):
    save_images("a.png", "b.png")
    save_image_model(Path("model"))
    pickwise(EMBED_IMAGES)
    pickwise(IMPORT)
    assert "embeds only images" in pickwise.run(CREATE).stderr
    assert "has the id 'cat.png'" in pickwise.refusal("display c --like cat.png")
    assert "cannot load" in pickwise.refusal("search p cat --model model")
    assert pickwise.json("display c --like b.png --size 1")["ids"] == ["b.png"]


def test_search_and_like_find_the_item_with_that_text(pickwise, vector_of):
    first, second = pickwise.json("search p 'money back' --count 2")
    assert first == {"id": "4", "distance": pytest.approx(0, abs=2e-3), "text": "money back"}
    assert second["distance"] > 0.1
    assert pickwise("search p 'top up'").splitlines()[1].split()[2:] == ["top", "up"]
    pickwise("campaign create c --pool p")
    found = pickwise.json("display c --size 2 --like 'where is it' --like 5")
    assert sorted(found["ids"]) == ["3", "5"]
    assert "no item with id '55'" in pickwise.refusal("display c --like 55")


def test_a_campaign_starts_from_anothers_weights(pickwise, client):
    client.create_pool("p", 2, "features")
    assert pickwise.run(CREATE).stderr == ""
    copy = "campaign create next --pool p --weights-from c"
    assert "its task is 'class', not 'tags'" in pickwise.refusal(f"{copy} --task tags")
    assert pickwise.json(copy)["weights"] == pickwise.json("campaign show c")["weights"]
