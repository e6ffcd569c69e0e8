"""Fine-tuning Faster R-CNN on the labelled pictures of one site."""
