from bot.rendering.layout import split_text


def test_a_text_that_fits_is_measured_whole_and_not_piece_by_piece():
    text, measured = "A line.\n" * 100, set()

    def length(piece):
        measured.add(piece)
        return len(piece)

    assert list(split_text(text, len(text), length)) == [text]
    assert measured == {text}
    assert list(split_text(text, len(text) - 1)) == ["A line.\n" * 99, "A line.\n"]
