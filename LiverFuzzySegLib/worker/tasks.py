"""The table of all that Slicer may ask of the worker.

A task that has a parameter `progress` or `checkpoint` gets it from the server.
"""

from .. import pipeline, review
from ..followup import links
from ..lesions import editing as lesion_editing
from ..liver import correction
from ..phases import choice
from ..planning import couinaud, resection, summary
from ..report import text
from ..result import markers
from ..vessels import editing
from . import adapters, classes, comparison, meshes

# The main job
warm_up = adapters.warm_up
hold = adapters.hold
phantom = adapters.phantom
segment = adapters.segment
adopt = adapters.adopt
update = pipeline.update
portal_first = choice.portal_first
surfaces = meshes.meshes

# Corrections
correct_liver = correction.correct_liver
add_lesion = adapters.add_lesion
lesion_near = adapters.lesion_near
lesion_holding = adapters.lesion_holding
recut = lesion_editing.recut
extend_lesion = lesion_editing.extend_lesion
trim_lesion = lesion_editing.trim_lesion
split_lesion = lesion_editing.split_lesion
merge_lesions = lesion_editing.merge_lesions
move_branch = editing.move_branch
rename_vein = editing.rename_vein

# Decisions
accept = review.accept
accept_all = review.accept_all
promote = review.promote
reject = review.reject
mark = review.mark
set_type = review.set_type
set_note = review.set_note
set_impression = review.set_impression
sign = adapters.sign
confirm_liver = review.confirm_liver
move_calipers = review.move_calipers
place_marker = markers.place_marker
link = links.link
unlink = links.unlink

# Planning
divide = couinaud.divide
reset_segments = couinaud.reset
plan_resection = resection.plan_resection
clear_resection = resection.clear_resection
with_body = resection.with_body
confirm_resection = resection.confirm
refresh_plan = summary.refresh

# Numbers and reports
numbers = adapters.numbers
plain_text = text.plain_text
save = adapters.save

# Classes and comparisons
tissue_classes = classes.tissue_classes
classes_of_lesion = classes.classes_of_lesion
figures = comparison.figures
