"""From audio to matrices: decoding, filterbanks, cepstra, and the clips that hold them."""
