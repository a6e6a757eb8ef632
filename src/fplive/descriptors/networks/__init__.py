"""What all pretrained networks share: their weights, their runtime, their input and pooling."""
