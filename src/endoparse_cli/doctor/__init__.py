"""`endoparse doctor`, with one module to check each thing that a service depends on."""
