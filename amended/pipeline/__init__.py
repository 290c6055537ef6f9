"""Recipes and stages on Ray, tracked by MLflow."""
