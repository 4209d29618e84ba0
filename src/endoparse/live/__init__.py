"""Findings during a procedure, from past samples only and at a constant cost per sample."""

from endoparse.live.analyzer import Findings, LiveAnalyzer, LiveState

__all__ = ["Findings", "LiveAnalyzer", "LiveState"]
