"""Subscriptions, services and actions that feed the nodes."""
