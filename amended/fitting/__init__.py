"""What each model trains on, its losses, and the one training loop."""
