"""One reader for each format of labels. Each gives None for a folder that is not its own."""
