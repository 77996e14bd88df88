from kintag.text.hashing import Hasher


def test_every_common_chinese_character_hashes_as_it_would_with_an_invisible_one_after_it():
    hasher = Hasher(b"key", "character", {ord("電"): ord("电")})
    plain = [chr(code) for code in range(0x4E00, 0x9FA6)]
    assert (hasher.tokens(plain) == hasher.tokens([f"{own}\u200b" for own in plain])).all()
