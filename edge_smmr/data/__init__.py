"""Label readers, the one dataset type, and the synthetic scenes."""
