"""Karpenter 1.14 and 1.13: provisioning, consolidation and expiry."""
