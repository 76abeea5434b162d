"""A model's scores on labelled footage, and its report."""
