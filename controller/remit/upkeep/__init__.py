"""Keeping a store in service: dead replicas, anchors, retention, backups and moves."""
