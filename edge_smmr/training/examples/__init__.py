"""Labelled pictures, varied into training examples."""
