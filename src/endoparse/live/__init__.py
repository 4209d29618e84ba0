"""Findings while a procedure goes on, from the past alone and at constant cost a sample."""

from endoparse.live.reader import Findings, LiveAnalyzer, LiveState

__all__ = ["Findings", "LiveAnalyzer", "LiveState"]
