"""Situations: the incidents that belong together, weighed together. They are what pages."""
