"""Folders of images, columns of paths and raw text, from the command line to the predictions."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import domainbridge
from domainbridge import AutoAdapter, InputError, SourceOnly
from domainbridge.cli import main
from domainbridge.encode.pretrained.defaults import IMAGE_MODEL, MULTILINGUAL_MODEL
from tests.pictures import SHAPES, drawing, real_model, write_drawings, write_tiny_model

pytest.importorskip("transformers", reason="needs the encoders extra")

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}
REQUESTS = {
    "weather": ("Will it rain in {} tomorrow?", "Wie wird das Wetter morgen in {}?"),
    "travel": ("Book me a train ticket to {}", "Ich möchte eine Fahrkarte nach {} kaufen"),
    "food": ("Find a good restaurant in {}", "Wo kann man in {} gut essen?"),
}
CITIES = ("Paris", "Rome", "Oslo", "Berlin", "Madrid", "Dublin", "Lima", "Tokyo", "Bern", "Porto")


def write_swatches(folder, count=12, *, flat=False, seed=0):
    """Images that even a model with random weights tells apart. Return their paths and classes."""
    rng, rows = np.random.default_rng(seed), []
    for name, colour in COLOURS.items():
        (place := folder if flat else folder / name).mkdir(parents=True, exist_ok=True)
        for at in range(count):
            image = drawing("circle").resize((16, 16))
            image.paste(tuple((colour + rng.integers(-25, 25, 3)).tolist()), (0, 0, 16, 14))
            image.save(path := place / f"{name}{at}.png")
            rows.append((path.as_posix(), name))
    return pd.DataFrame(rows, columns=["path", "colour"])


def requests(language):
    rows = [(texts[language].format(city), intent) for city in CITIES for intent, texts in REQUESTS.items()]
    return pd.DataFrame(rows, columns=["text", "intent"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Return its JSON, or its error."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more, status=0):
        capsys.readouterr()
        assert main([*line.split(), *map(str, more), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return command


@pytest.fixture
def tiny(tiny_image_model):
    return "--encoder", tiny_image_model


def right_share(file="out.csv"):
    lines = pd.read_csv(file)
    return np.mean([name in path for path, name in zip(lines["file"], lines["prediction"], strict=True)])


def test_two_folders_with_the_default_model(run, tmp_path):
    real_model(IMAGE_MODEL)
    write_drawings(tmp_path / "photos", 5)
    write_drawings(tmp_path / "sketches", 4, outline=True, flat=True)
    summary = run("adapt photos/ sketches/ -o out.csv --save model.npz")
    lines = pd.read_csv("out.csv")
    assert list(lines.columns[:4]) == ["row", "file", "prediction", "confidence"]
    assert lines["file"].tolist() == [f"{shape}{at}.png" for shape in SHAPES for at in range(4)]
    assert right_share() > 0.9
    checkpoint = domainbridge.load("model.npz").columns_.encoded[0].checkpoint
    assert (checkpoint.name, len(checkpoint.revision)) == (IMAGE_MODEL, 40)
    assert IMAGE_MODEL in " ".join(summary["notes"])
    run("predict model.npz sketches -o again.csv")
    assert pd.read_csv("again.csv")["prediction"].tolist() == lines["prediction"].tolist()


def test_english_to_german(run):
    requests(0).to_csv("english.csv", index=False)
    requests(1).to_csv("german.csv", index=False)
    summary = run("adapt english.csv german.csv --label intent -o out.csv")
    assert "of the target's words occur in the source. Try --encoder auto" in " ".join(summary["notes"])
    real_model(MULTILINGUAL_MODEL)
    summary = run("adapt english.csv german.csv --label intent --encoder auto -o out.csv")
    assert "Try --encoder" not in " ".join(summary["notes"])
    assert pd.read_csv("out.csv")["prediction"].tolist() == requests(1)["intent"].tolist()
    # It learns nothing from the target, but still has to understand it.
    english, german = requests(0), requests(1)
    model = SourceOnly(encoder="auto").fit(english[["text"]], english["intent"], X_target=german[["text"]])
    assert model.score(german[["text"]], german["intent"]) > 0.9


def test_text_without_an_encoder_fetches_nothing(run, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("it was fetched"))
    requests(0).to_csv("english.csv", index=False)
    requests(0)[::-1].to_csv("more.csv", index=False)
    assert "texts are short" in " ".join(run("adapt english.csv more.csv --label intent -o out.csv")["notes"])


@pytest.mark.parametrize("method", ["auto", "rlcsl", "crodomsc"])
def test_class_folders_are_an_answer_key_and_faults_are_named(run, tiny, tmp_path, method):
    write_swatches(tmp_path / "old/train")
    write_swatches(new := tmp_path / "new", seed=1)
    for folder in (tmp_path / "old/train", new):
        (folder / "red/cut.png").write_bytes((folder / "red/red0.png").read_bytes()[:60])
        (folder / "red/._red0.png").write_text("resource fork")
    (new / "notes.txt").write_text("taken in May")
    (new / "red/red1.png").rename(new / "red/RED 1.PNG")
    (new / "red/loop").symlink_to(new)
    summary = run(f"adapt old new -o out.csv --method {method}", *tiny)
    notes = "\n".join(summary["notes"])
    assert (summary["target_labels"], summary["target"]["rows"], summary["sources"][0]["rows"]) == (
        "score",
        36,
        36,
    )
    assert notes.count("cut.png is damaged") == 2
    assert "notes.txt" in notes
    assert "._red0" not in notes
    assert "red/RED 1.PNG" in pd.read_csv("out.csv")["file"].tolist()
    assert right_share() > 0.9


def test_folders_that_are_no_classes_and_names_that_are_no_text(run, tiny, tmp_path):
    write_swatches(tmp_path / "old")
    write_swatches(tmp_path / "new/May", 3, flat=True, seed=1)
    write_swatches(tmp_path / "new/June", 3, flat=True, seed=2)
    if os.uname().sysname == "Linux":
        (tmp_path / "new/May/red0.png").rename(tmp_path / os.fsdecode(b"new/May/red\xe9.png"))
    assert run("adapt old new -o out.csv --id file", *tiny)["target_labels"] == "none"
    assert (len(pd.read_csv("out.csv")), right_share()) == (18, 1)
    assert "a folder of images for each class" in run("adapt new/May old -o out.csv", *tiny, status=2)


def test_a_table_of_paths_pairs_with_a_folder_either_way(run, tiny, tmp_path):
    table = write_swatches(tmp_path / "data/pictures", flat=True)
    table["path"] = [path.split("data/")[-1].replace("/", "\\") for path in table["path"]]
    table.assign(serial=np.arange(36)).to_csv("data/table.csv", index=False)
    write_swatches(tmp_path / "sorted", seed=1)
    run("adapt data/table.csv sorted --label colour -o out.csv --ignore serial --save model.npz", *tiny)
    assert right_share() == 1
    run("predict model.npz sorted/red -o out.csv")
    assert set(pd.read_csv("out.csv")["prediction"]) == {"red"}
    summary = run("adapt sorted data/table.csv --label colour -o out.csv", *tiny)
    assert (summary["target_labels"], right_share()) == ("score", 1)
    assert pd.read_csv("out.csv")["file"].tolist() == table["path"].tolist()
    shutil.move("data/table.csv", "table.csv")
    assert "not found" in run("adapt table.csv table.csv --label colour --ignore serial -o out.csv", status=2)


def test_images_beside_other_columns(run, tiny, tmp_path):
    """The label needs both, and a row whose image is lost keeps its line."""
    for seed, name in enumerate(("old", "new")):
        table = write_swatches(tmp_path / name, 40, flat=True, seed=seed)
        table["size"] = np.random.default_rng(seed).choice([-1, 1], len(table)) + table.index / 1000 % 0.04
        table["y"] = np.where(table["size"] > 0, "large", table.pop("colour"))
        table.to_csv(f"{name}.csv", index=False)
    (tmp_path / "new/red3.png").unlink()
    summary = run("adapt old.csv new.csv --label y -o out.csv --save model.npz", *tiny)
    assert "red3.png does not exist (row 4)" in "\n".join(summary["notes"])
    assert np.mean(pd.read_csv("out.csv")["prediction"] == table["y"]) > 0.95
    assert run("predict model.npz new.csv -o out.csv")["rows"] == len(table)
    with pytest.warns(UserWarning, match="red3.png does not exist"):
        assert domainbridge.load("model.npz").score(table, table["y"]) > 0.95


def test_suggest_and_compare_take_folders(run, tiny, tmp_path):
    write_swatches(tmp_path / "old")
    write_swatches(tmp_path / "new", flat=True, seed=1)
    run("suggest old new --rows 6 -o ask.csv", *tiny)
    asked = pd.read_csv("ask.csv")
    asked.assign(label=asked["file"].str.extract("([a-z]+)")[0]).to_csv("ask.csv", index=False)
    assert run("adapt old new --labels ask.csv -o out.csv", *tiny)["trained_on_target_rows"] == 6
    write_swatches(tmp_path / "key", seed=2)
    assert "coral" in json.dumps(run("compare old key --methods coral", *tiny))


def test_a_saved_model_refuses_other_weights_and_follows_its_own(run, tmp_path):
    write_swatches(tmp_path / "old")
    write_swatches(tmp_path / "new", flat=True, seed=1)
    write_tiny_model(tmp_path / "first", "images")
    run("adapt old new -o out.csv --save model.npz --encoder first")
    (tmp_path / "first").rename("moved")
    assert "Say where it is now" in run("predict model.npz new -o out.csv", status=2)
    write_tiny_model(tmp_path / "first", "images", seed=1)
    for option in ("", "--encoder first"):
        assert "other weights" in run(f"predict model.npz new -o out.csv {option}", status=2)
    assert run("predict model.npz new -o out.csv --encoder moved")["rows"] == 36


def test_an_encoder_that_fits_no_column_is_refused(run, tiny, tiny_text_model, tmp_path):
    write_swatches(tmp_path / "old")
    requests(0).to_csv("english.csv", index=False)
    assert "reads texts" in run("adapt old old -o out.csv", *tiny, "--encoder", tiny_text_model, status=2)
    assert "reads images" in run("adapt english.csv english.csv --label intent -o out.csv", *tiny, status=2)


def test_lists_of_pil_images_and_paths_in_python(tiny_image_model, tmp_path):
    old, new = (write_swatches(tmp_path / str(seed), seed=seed) for seed in range(2))
    pictures = [Image.open(path).copy() for path in old["path"]]
    model = AutoAdapter(encoder=str(tiny_image_model)).fit(pictures, old["colour"], X_target=new["path"])
    assert model.score(new["path"].tolist(), new["colour"]) == 1
    with pytest.raises(InputError, match=r"gone\.png does not exist"):
        model.predict(["gone.png"])


def test_the_report_holds_images_and_texts_only_on_request(run, tiny, tmp_path):
    write_swatches(tmp_path / "old")
    write_swatches(tmp_path / "new", flat=True, seed=1)
    requests(0).to_csv("old.csv", index=False)
    requests(0).assign(text=lambda table: table["text"] + " <b>now</b>").to_csv("new.csv", index=False)
    for files, more, sign in (
        ("old new", tiny, '<img src="data:image/jpeg;base64,/9j/'),
        ("old.csv new.csv --label intent", (), "&lt;b&gt;now&lt;/b&gt;"),
    ):
        for option, is_shown in (("", False), ("--show-items", True)):
            run(f"adapt {files} --method coral -o out.csv --report page.html {option}", *more)
            page = (tmp_path / "page.html").read_text("utf-8")
            assert (sign in page) == ("images and texts of the rows" in page) == is_shown
            assert "<b>now" not in page


def test_a_number_is_predicted_from_images(run, tiny, tmp_path):
    for seed, name in enumerate(("old", "new")):
        table = write_swatches(tmp_path / name, 30, flat=True, seed=seed)
        redness = [Image.open(path).getpixel((0, 0))[0] / 255 for path in table["path"]]
        table[["path"]].assign(redness=redness).to_csv(f"{name}.csv", index=False)
    summary = run("adapt old.csv new.csv --label redness --id path -o out.csv", *tiny)
    assert list(pd.read_csv("out.csv").columns[:6]) == ["row", "path", "file", "prediction", "low", "high"]
    assert summary["rmse"] < 0.3 * np.std(redness)


def test_train_check_and_update_take_folders(run, tiny, tmp_path):
    write_swatches(tmp_path / "old", 30)
    write_swatches(tmp_path / "new/May", flat=True, seed=1)
    write_swatches(tmp_path / "key", seed=2)
    (tmp_path / "old/red/empty.png").touch()
    assert "empty.png is empty" in " ".join(run("train old --save first.npz", *tiny)["notes"])
    assert run("update first.npz new --save second.npz -o out.csv")["target_labels"] == "none"
    assert right_share() == 1
    assert run("check second.npz key")["batches"][0]["accuracy"] == 1
    assert run("predict second.npz key/red/red0.png -o out.csv")["predicted_classes"]["red"] == 1
    drawing("square").save("unseen.png")
    assert "Cannot use the device" in run(
        "predict second.npz unseen.png -o out.csv --device abacus", status=2
    )
