"""`endoparse annotations`, which exports signed reviews as data for training and evaluation."""
