"""Tries a result on its target's runtime, and repairs what fails there."""
