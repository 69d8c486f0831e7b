"""Rules that remove what symbolic shapes show to be needless."""
