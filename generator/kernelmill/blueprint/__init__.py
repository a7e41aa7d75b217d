"""YAML files become checked targets, warp GEMMs and blueprints."""
