"""Delivery of incidents to the operator's destinations."""
