"""The portal and hepatic veins: their outline, the two trees, their centrelines and edits."""
