"""A packaged model: saving and loading it, and labelling clips and long recordings."""
