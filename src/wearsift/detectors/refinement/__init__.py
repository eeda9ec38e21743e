"""Frameworks that refine what a backbone trains on, and the backbones that answer them."""

from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework

__all__ = ["Framework", "Member"]
