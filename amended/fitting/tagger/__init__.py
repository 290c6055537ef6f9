"""Training and calibrating a tagger's heads."""
