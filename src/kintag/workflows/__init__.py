"""Jobs built on a tagger or a corpus."""
