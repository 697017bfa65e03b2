import hashlib

import pytest
import tiktoken
import tiktoken.load

from analyst.tools import tokens
from analyst.tools.tokens import count_tokens


@pytest.fixture(autouse=True)
def _no_encoding(monkeypatch, tmp_path):
    tokens.load_encoding().join()
    monkeypatch.setattr(tokens, "_encoding", None)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [("", 0, 0), ("the cat sat on the mat " * 10, 55, 70), ("1234567890" * 30, 95, 105), ("数据分析" * 25, 50, 110)],
)
def test_the_estimate_follows_the_kind_of_text(text, least, most):
    assert least <= count_tokens(text) <= most


def test_a_long_text_is_sampled_fairly():
    words, digits = "some plain words ", "1,22,333,4,55,66\n"
    expected = 50_000 * (count_tokens(words) + count_tokens(digits))
    assert count_tokens(words * 50_000 + digits * 50_000) == pytest.approx(expected, rel=0.05)


def test_only_an_intact_cached_encoding_is_loaded(monkeypatch, tmp_path):
    by_byte = tiktoken.Encoding(
        "bytes", pat_str=".", mergeable_ranks={bytes([n]): n for n in range(256)}, special_tokens={"<|end|>": 256}
    )
    monkeypatch.setattr(tiktoken, "get_encoding", lambda _: by_byte)
    monkeypatch.setattr(tiktoken.load, "read_file", lambda _: b"ranks")

    def count_after_loading():
        tokens.load_encoding.__wrapped__().join()
        return count_tokens("word<|end|>")

    estimate = count_tokens("word<|end|>")
    assert count_after_loading() == estimate
    tiktoken.load.read_file_cached(tokens._URL)  # cached where tiktoken puts it, but with the wrong digest
    assert count_after_loading() == estimate
    monkeypatch.setattr(tokens, "_SHA256", hashlib.sha256(b"ranks").hexdigest())
    assert count_after_loading() == 11 != estimate


def test_the_cached_file_is_the_one_that_tiktoken_wants(monkeypatch):
    from tiktoken_ext import openai_public

    wanted = []
    monkeypatch.setattr(
        openai_public, "load_tiktoken_bpe", lambda url, expected_hash: wanted.extend([url, expected_hash])
    )
    getattr(openai_public, tokens._NAME)()
    assert wanted == [tokens._URL, tokens._SHA256]
