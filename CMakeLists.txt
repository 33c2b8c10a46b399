cmake_minimum_required(VERSION 3.20.6...3.28 FATAL_ERROR)

project(LiverFuzzySeg)

# The three addresses stay empty until the repository is published.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CONTRIBUTORS "The LiverFuzzySeg authors")
set(EXTENSION_DESCRIPTION "Segments and measures the liver, its lesions and its veins in CT by fuzzy clustering, offline and without a GPU. Research software, not a medical device.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LiverFuzzySeg)

# Slicer installs only files below the folder that lists them, so the library and the icon are listed
# here. They land beside the module file. Testing/extension/cmake_lists.py rewrites the lists.
set(LIBRARY_SCRIPTS
  LiverFuzzySegLib/__init__.py
  LiverFuzzySegLib/__main__.py
  LiverFuzzySegLib/adoption.py
  LiverFuzzySegLib/anatomy/__init__.py
  LiverFuzzySegLib/anatomy/cava.py
  LiverFuzzySegLib/anatomy/coarse.py
  LiverFuzzySegLib/anatomy/gallbladder.py
  LiverFuzzySegLib/anatomy/hilum.py
  LiverFuzzySegLib/anatomy/orientation.py
  LiverFuzzySegLib/anatomy/parenchyma.py
  LiverFuzzySegLib/anatomy/phase.py
  LiverFuzzySegLib/anatomy/scan.py
  LiverFuzzySegLib/anatomy/survey.py
  LiverFuzzySegLib/anatomy/trunk.py
  LiverFuzzySegLib/batch/__init__.py
  LiverFuzzySegLib/batch/case.py
  LiverFuzzySegLib/batch/cohort.py
  LiverFuzzySegLib/batch/dask_cluster.py
  LiverFuzzySegLib/batch/discovery.py
  LiverFuzzySegLib/batch/local.py
  LiverFuzzySegLib/batch/overview.py
  LiverFuzzySegLib/batch/series.py
  LiverFuzzySegLib/cli/__init__.py
  LiverFuzzySegLib/cli/batch.py
  LiverFuzzySegLib/cli/cluster.py
  LiverFuzzySegLib/cli/demo.py
  LiverFuzzySegLib/cli/evaluate.py
  LiverFuzzySegLib/cli/main.py
  LiverFuzzySegLib/cli/measure.py
  LiverFuzzySegLib/cli/options.py
  LiverFuzzySegLib/cli/plan.py
  LiverFuzzySegLib/cli/segment.py
  LiverFuzzySegLib/cli/summary.py
  LiverFuzzySegLib/cli/terminal.py
  LiverFuzzySegLib/clustering/__init__.py
  LiverFuzzySegLib/clustering/genetic.py
  LiverFuzzySegLib/clustering/images.py
  LiverFuzzySegLib/clustering/levels.py
  LiverFuzzySegLib/clustering/methods.py
  LiverFuzzySegLib/clustering/solver.py
  LiverFuzzySegLib/clustering/spatial.py
  LiverFuzzySegLib/core/__init__.py
  LiverFuzzySegLib/core/grid.py
  LiverFuzzySegLib/core/jit.py
  LiverFuzzySegLib/core/labels.py
  LiverFuzzySegLib/core/progress.py
  LiverFuzzySegLib/core/source.py
  LiverFuzzySegLib/core/threads.py
  LiverFuzzySegLib/core/volume.py
  LiverFuzzySegLib/errors.py
  LiverFuzzySegLib/evaluation/__init__.py
  LiverFuzzySegLib/evaluation/cohort.py
  LiverFuzzySegLib/evaluation/figures.py
  LiverFuzzySegLib/evaluation/scores.py
  LiverFuzzySegLib/evaluation/structures.py
  LiverFuzzySegLib/imaging/__init__.py
  LiverFuzzySegLib/imaging/filters.py
  LiverFuzzySegLib/imaging/grading.py
  LiverFuzzySegLib/imaging/morphology.py
  LiverFuzzySegLib/imaging/paths.py
  LiverFuzzySegLib/imaging/resampling.py
  LiverFuzzySegLib/imaging/separable.py
  LiverFuzzySegLib/imaging/tubularity.py
  LiverFuzzySegLib/io/__init__.py
  LiverFuzzySegLib/io/archives.py
  LiverFuzzySegLib/io/dicom/__init__.py
  LiverFuzzySegLib/io/dicom/headers.py
  LiverFuzzySegLib/io/dicom/pixels.py
  LiverFuzzySegLib/io/dicom/segments.py
  LiverFuzzySegLib/io/dicom/series.py
  LiverFuzzySegLib/io/dicom/stack.py
  LiverFuzzySegLib/io/dicom/structure_sets.py
  LiverFuzzySegLib/io/dicom/volumes.py
  LiverFuzzySegLib/io/folders.py
  LiverFuzzySegLib/io/itk.py
  LiverFuzzySegLib/io/limits.py
  LiverFuzzySegLib/io/liver_segment.py
  LiverFuzzySegLib/io/masks.py
  LiverFuzzySegLib/io/nifti.py
  LiverFuzzySegLib/io/pictures.py
  LiverFuzzySegLib/io/reading.py
  LiverFuzzySegLib/io/segmentations.py
  LiverFuzzySegLib/io/stored.py
  LiverFuzzySegLib/lesions/__init__.py
  LiverFuzzySegLib/lesions/candidates.py
  LiverFuzzySegLib/lesions/classes.py
  LiverFuzzySegLib/lesions/clicks.py
  LiverFuzzySegLib/lesions/confidence.py
  LiverFuzzySegLib/lesions/detection.py
  LiverFuzzySegLib/lesions/editing.py
  LiverFuzzySegLib/lesions/masses.py
  LiverFuzzySegLib/lesions/membership.py
  LiverFuzzySegLib/lesions/nodules.py
  LiverFuzzySegLib/lesions/outline.py
  LiverFuzzySegLib/lesions/patches.py
  LiverFuzzySegLib/lesions/pointing.py
  LiverFuzzySegLib/lesions/refinement.py
  LiverFuzzySegLib/lesions/surface.py
  LiverFuzzySegLib/liver/__init__.py
  LiverFuzzySegLib/liver/block.py
  LiverFuzzySegLib/liver/checks.py
  LiverFuzzySegLib/liver/correction.py
  LiverFuzzySegLib/liver/doubts.py
  LiverFuzzySegLib/liver/edges.py
  LiverFuzzySegLib/liver/estimate.py
  LiverFuzzySegLib/liver/evidence.py
  LiverFuzzySegLib/liver/extraction.py
  LiverFuzzySegLib/liver/given.py
  LiverFuzzySegLib/liver/hollows.py
  LiverFuzzySegLib/liver/identity.py
  LiverFuzzySegLib/liver/locating.py
  LiverFuzzySegLib/liver/masses.py
  LiverFuzzySegLib/liver/regions.py
  LiverFuzzySegLib/liver/tissues.py
  LiverFuzzySegLib/liver/walk.py
  LiverFuzzySegLib/liver/weights.py
  LiverFuzzySegLib/measurements/__init__.py
  LiverFuzzySegLib/measurements/axes.py
  LiverFuzzySegLib/measurements/cache.py
  LiverFuzzySegLib/measurements/distances.py
  LiverFuzzySegLib/measurements/lesion.py
  LiverFuzzySegLib/measurements/pieces.py
  LiverFuzzySegLib/measurements/planes.py
  LiverFuzzySegLib/phantom/__init__.py
  LiverFuzzySegLib/phantom/abdomen.py
  LiverFuzzySegLib/phantom/organs.py
  LiverFuzzySegLib/phantom/shapes.py
  LiverFuzzySegLib/phantom/trees.py
  LiverFuzzySegLib/pipeline.py
  LiverFuzzySegLib/planning/__init__.py
  LiverFuzzySegLib/planning/boundaries.py
  LiverFuzzySegLib/planning/choices.py
  LiverFuzzySegLib/planning/couinaud.py
  LiverFuzzySegLib/planning/fissures.py
  LiverFuzzySegLib/planning/landmarks.py
  LiverFuzzySegLib/planning/margins.py
  LiverFuzzySegLib/planning/partition.py
  LiverFuzzySegLib/planning/resection.py
  LiverFuzzySegLib/planning/summary.py
  LiverFuzzySegLib/planning/survey.py
  LiverFuzzySegLib/planning/terms.py
  LiverFuzzySegLib/planning/wedges.py
  LiverFuzzySegLib/planning/wording.py
  LiverFuzzySegLib/published.py
  LiverFuzzySegLib/report/__init__.py
  LiverFuzzySegLib/report/classes.py
  LiverFuzzySegLib/report/dicom_seg.py
  LiverFuzzySegLib/report/folder.py
  LiverFuzzySegLib/report/page.py
  LiverFuzzySegLib/report/pictures.py
  LiverFuzzySegLib/report/projection.py
  LiverFuzzySegLib/report/saving.py
  LiverFuzzySegLib/report/signing.py
  LiverFuzzySegLib/report/surfaces.py
  LiverFuzzySegLib/report/tables.py
  LiverFuzzySegLib/report/text.py
  LiverFuzzySegLib/report/voxel_files.py
  LiverFuzzySegLib/report/wording.py
  LiverFuzzySegLib/result/__init__.py
  LiverFuzzySegLib/result/appearance.py
  LiverFuzzySegLib/result/codec.py
  LiverFuzzySegLib/result/findings.py
  LiverFuzzySegLib/result/signature.py
  LiverFuzzySegLib/review.py
  LiverFuzzySegLib/settings.py
  LiverFuzzySegLib/summary.py
  LiverFuzzySegLib/vessels/__init__.py
  LiverFuzzySegLib/vessels/centrelines.py
  LiverFuzzySegLib/vessels/editing.py
  LiverFuzzySegLib/vessels/evidence.py
  LiverFuzzySegLib/vessels/extraction.py
  LiverFuzzySegLib/vessels/fronts.py
  LiverFuzzySegLib/vessels/lookalikes.py
  LiverFuzzySegLib/vessels/lumen.py
  LiverFuzzySegLib/vessels/network.py
  LiverFuzzySegLib/vessels/outlines.py
  LiverFuzzySegLib/vessels/pruning.py
  LiverFuzzySegLib/vessels/sections.py
  LiverFuzzySegLib/vessels/starts.py
  LiverFuzzySegLib/vessels/trees.py
  LiverFuzzySegLib/worker/__init__.py
  LiverFuzzySegLib/worker/__main__.py
  LiverFuzzySegLib/worker/adapters.py
  LiverFuzzySegLib/worker/classes.py
  LiverFuzzySegLib/worker/comparison.py
  LiverFuzzySegLib/worker/differences.py
  LiverFuzzySegLib/worker/erased.py
  LiverFuzzySegLib/worker/messages.py
  LiverFuzzySegLib/worker/server.py
  LiverFuzzySegLib/worker/store.py
  LiverFuzzySegLib/worker/tasks.py
  LiverFuzzySegLib/worker/transport.py
  LiverFuzzySegLib/worker/warm_up.py
  )
set(LIBRARY_RESOURCES
  LiverFuzzySegLib/py.typed
  LiverFuzzySegLib/report/templates/base.html
  LiverFuzzySegLib/report/templates/index.html
  LiverFuzzySegLib/report/templates/planning.html
  LiverFuzzySegLib/report/templates/report.css
  LiverFuzzySegLib/report/templates/report.html
  Resources/Icons/LiverFuzzySeg.png
  )
slicerMacroBuildScriptedModule(
  NAME LiverFuzzySegLib
  SCRIPTS ${LIBRARY_SCRIPTS}
  RESOURCES ${LIBRARY_RESOURCES}
  )

if(BUILD_TESTING)
  add_subdirectory(Testing/extension)
endif()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
