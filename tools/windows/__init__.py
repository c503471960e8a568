"""Runs the Windows zips under Wine, from video to FBX. `docs/platforms.md` describes it."""
