"""Texts, images and recordings as `--data`, and the parts of a model that feed each other."""
