"""Speed, memory and compilation targets, as ratios taken side by side in one run. See docs/performance.md."""
