"""What each target accepts, and the passes that only it needs."""
