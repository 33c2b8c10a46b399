# cmake_lists.py rewrites the list.
set(TEST_SCRIPTS
  LiverFuzzySegClassesTest.py
  LiverFuzzySegComparisonTest.py
  LiverFuzzySegConsoleTest.py
  LiverFuzzySegPanelTest.py
  LiverFuzzySegPlanningTest.py
  LiverFuzzySegReleasedTest.py
  LiverFuzzySegReviewTest.py
  LiverFuzzySegSceneTest.py
  LiverFuzzySegUndoTest.py
  )
foreach(script IN LISTS TEST_SCRIPTS)
  slicer_add_python_unittest(SCRIPT ${script})
endforeach()
