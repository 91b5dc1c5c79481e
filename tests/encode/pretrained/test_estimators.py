import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.compose import make_column_transformer

from domainbridge import ImageEncoder, InputError, TextEncoder
from domainbridge.encode.pretrained import context, embedding
from domainbridge.encode.pretrained.defaults import (
    ENGLISH_MODEL,
    IMAGE_MODEL,
    MULTILINGUAL_MODEL,
    text_model_for,
)
from domainbridge.encode.pretrained.feature_cache import Cache
from tests.pictures import SHAPES, WORDS, drawing, real_model, write_drawings, write_tiny_model

transformers = pytest.importorskip("transformers", reason="needs the encoders extra")
torch = pytest.importorskip("torch")

ENGLISH = ["Will it rain in Paris tomorrow?", "Wake me up at seven", "Play some music by the Beatles"]
GERMAN = ["Wird es morgen in Paris regnen?", "Weck mich um sieben Uhr auf", "Spiel Musik von den Beatles"]


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(4, 9))) for _ in range(count)]


@pytest.fixture
def no_cache(monkeypatch):
    monkeypatch.setattr(Cache, "get", lambda self, keys: {})


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """The items that reach a network, starting from an empty cache."""
    from domainbridge.encode.pretrained.networks import Network

    seen, encode = [], Network.encode
    monkeypatch.setenv("DOMAINBRIDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Network, "encode", lambda self, items: seen.extend(items) or encode(self, items))
    return seen


def test_default_image_model_agrees_with_transformers_in_any_batch(no_cache, tmp_path):
    name = real_model(IMAGE_MODEL)
    drawing("triangle").resize((4000, 3000), Image.Resampling.BICUBIC).save(large := tmp_path / "large.jpg")
    rows = ImageEncoder().transform([drawing("circle"), large])
    pixels = transformers.AutoImageProcessor.from_pretrained(name)([drawing("circle"), Image.open(large)])
    with torch.no_grad():
        plain = transformers.AutoModel.from_pretrained(name)(**pixels.convert_to_tensors("pt")).pooler_output
    assert torch.cosine_similarity(plain, torch.tensor(rows)).min() > 0.999
    np.testing.assert_allclose(ImageEncoder().transform([large]), rows[1:], atol=1e-6)


def test_default_text_model_agrees_with_sentence_transformers_in_any_batch(no_cache):
    library = pytest.importorskip("sentence_transformers", reason="needs sentence-transformers")
    texts = [*ENGLISH, "", "Wake me up at nine", "The parcel is late. " * 100]
    plain = library.SentenceTransformer(real_model(ENGLISH_MODEL), device="cpu").encode(texts)
    encoder = TextEncoder().fit(texts)
    rows = encoder.transform(texts)
    assert encoder.checkpoint_.name == ENGLISH_MODEL
    assert np.vecdot(rows, plain).min() > 0.999
    np.testing.assert_allclose(np.vstack([encoder.transform([text]) for text in texts]), rows, atol=1e-6)
    with pytest.warns(UserWarning, match="another language"):
        encoder.transform(GERMAN)


def test_another_language_gets_a_model_that_matches_translations():
    real_model(MULTILINGUAL_MODEL)
    english, german = np.split(TextEncoder().fit_transform(ENGLISH + GERMAN), 2)
    assert (np.diag(english @ german.T) > 0.8).all()
    assert (english @ german.T)[~np.eye(3, dtype=bool)].max() < 0.5


def test_one_small_table_in_another_language_decides():
    assert text_model_for([ENGLISH * 100, ["", *ENGLISH]]) == ENGLISH_MODEL
    assert text_model_for([ENGLISH * 100, GERMAN]) == MULTILINGUAL_MODEL


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token", "max_tokens"])
def test_pooling_and_prefix_follow_the_model(tiny_text_model, tmp_path, pooling):
    folder = shutil.copytree(tiny_text_model, tmp_path / "e5-small")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    tokens = transformers.AutoTokenizer.from_pretrained(folder)("query: my refund", return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0].detach().numpy()
    expected = {"mean_tokens": states.mean(0), "cls_token": states[0], "max_tokens": states.max(0)}[pooling]
    row = TextEncoder(folder, precision="float32").transform(["my refund"])[0]
    np.testing.assert_allclose(row, expected / np.linalg.norm(expected), atol=1e-5)


def test_a_cpu_without_bfloat16_and_several_threads_give_the_same(tiny_text_model, no_cache, monkeypatch):
    from domainbridge.encode.pretrained import precision

    exact = TextEncoder(tiny_text_model, precision="float32").transform(sentences(50))
    embedding._network.cache_clear()
    monkeypatch.setattr(precision, "has_bfloat16", lambda: False)
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    np.testing.assert_allclose(TextEncoder(tiny_text_model).transform(sentences(50)), exact, atol=1e-6)
    assert torch.get_num_threads() == 3
    torch.set_num_threads(threads)
    embedding._network.cache_clear()


def test_the_cache_goes_by_content(tiny_image_model, tmp_path, encoded):
    files = sorted(write_drawings(tmp_path / "a", 1, flat=True).iterdir())
    encoder = ImageEncoder(tiny_image_model)
    first = encoder.transform(files)
    copy = shutil.copy(files[0], tmp_path / "renamed.png")
    drawing("square", 7).save(files[1])
    second = encoder.transform([copy, *files[1:]])
    assert encoded == [*files, files[1]]
    assert (first == second).all(axis=1).tolist() == [True, False, True]


def test_an_interrupted_run_resumes(tiny_text_model, encoded):
    def interrupt(kind, done, total):
        if done == 30:
            raise KeyboardInterrupt

    texts = list(dict.fromkeys(sentences(80)))
    with context.encoding(progress=interrupt), pytest.raises(KeyboardInterrupt):
        TextEncoder(tiny_text_model).transform(texts)
    encoded.clear()
    assert np.isfinite(TextEncoder(tiny_text_model).transform(texts * 2)).all()
    assert len(encoded) == len(texts) - 30


def test_a_damaged_cache_costs_only_time(tiny_text_model, encoded, tmp_path):
    rows = (encoder := TextEncoder(tiny_text_model)).transform(sentences(5))
    next(tmp_path.glob("cache/texts-*")).write_bytes(b"no database" * 99)
    with pytest.warns(UserWarning, match="Cannot use the cache"):
        np.testing.assert_array_equal(encoder.transform(sentences(5)), rows)


def test_unreadable_images_are_named(tiny_image_model, tmp_path):
    (tmp_path / "bad.jpg").write_text("<html>")
    images = [drawing(SHAPES[0]), tmp_path / "bad.jpg", str(tmp_path / "gone.jpg")]
    message = r"2 of 3 images .*bad\.jpg is not a JPEG.*gone\.jpg does not exist"
    with pytest.raises(InputError, match=message):
        ImageEncoder(tiny_image_model).transform(images)
    with pytest.warns(UserWarning, match=message):
        rows = ImageEncoder(tiny_image_model, unreadable="nan").transform(images)
    assert np.isnan(rows).all(axis=1).tolist() == [False, True, True]


def test_it_is_a_scikit_learn_transformer(tiny_text_model):
    table = pd.DataFrame({"note": ["my refund", None, ""], "age": [1, 2, 3]})
    encoder = clone(TextEncoder(tiny_text_model))
    for column in ("note", ["note"]):
        result = (
            make_column_transformer((encoder, column)).set_output(transform="pandas").fit_transform(table)
        )
        assert result.shape == (3, 32)
        assert result.iloc[1].tolist() == result.iloc[2].tolist() != result.iloc[0].tolist()
    assert encoder.transform([]).shape == (0, 32)
    for wrong, message in (("one text", "not a single str"), (table, "one column")):
        with pytest.raises(InputError, match=message):
            encoder.transform(wrong)


def test_other_weights_are_refused_even_for_cached_texts(tmp_path):
    encoder = TextEncoder(write_tiny_model(tmp_path, "texts"))
    encoder.transform(["my refund"])
    write_tiny_model(tmp_path, "texts", seed=1)
    with pytest.raises(InputError, match="other weights"):
        encoder.transform(["my refund"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}, "never run"),
        ({"_attn_implementation_internal": "./own"}, "could load code"),
        ({"text_config": {"attn_implementation": "./own"}}, "could load code"),
        ({"model_type": "yoso"}, "could load code"),
        ({"num_hidden_layers": 2}, "no weights for"),
    ],
)
def test_a_model_that_needs_code_or_lacks_weights_is_refused(tiny_text_model, tmp_path, change, message):
    folder = shutil.copytree(tiny_text_model, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        TextEncoder(folder).transform(["my refund"])
    assert not (tmp_path / "ran").exists()


def test_wrong_models_and_devices_are_explained(tiny_text_model, tiny_image_model, tmp_path, no_cache):
    shutil.copy(tiny_text_model / "config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").touch()
    for encoder, message in (
        (TextEncoder(tmp_path), "model.safetensors"),
        (TextEncoder(tmp_path / "nowhere"), "is no folder"),
        (TextEncoder(tiny_image_model), "does not load as a model of text"),
        (TextEncoder(tiny_text_model, device="abacus"), "Cannot use the device"),
    ):
        with pytest.raises(InputError, match=message):
            encoder.transform(["my refund"])


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r'pip install "domainbridge\[encoders\]"'):
        ImageEncoder().fit()
