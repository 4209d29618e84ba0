"""Training the networks: the loop, each network's objective, and the inputs that they need."""
