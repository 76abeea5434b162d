"""From unlabelled footage to a data folder that a large detector has labelled."""

DEFAULT_TEACHER = "facebook/detr-resnet-50"
