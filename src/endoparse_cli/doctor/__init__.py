"""`endoparse doctor`: one module for each thing that a service depends on."""
