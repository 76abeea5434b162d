"""The count database, and the study that is reported from it."""
