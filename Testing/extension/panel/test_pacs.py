"""The tick for a structured report. The DICOM files are made outside the host, which lacks their writer."""

import subprocess
import sys
import types
from unittest import mock

import pydicom
import slicer
from cmake_lists import REPOSITORY
from LiverFuzzySegScenes import SceneCase
from LiverFuzzySegTesting import answering, expand

_WRITE = """
import pathlib, sys
sys.path[:0] = sys.argv[2:]
from scanfiles import dicom_slices, write_dicom
from LiverFuzzySegLib import read_volume
folder = pathlib.Path(sys.argv[1])
write_dicom(folder / "series", dicom_slices(read_volume(folder / "ct.nrrd")))
"""


class PacsTest(SceneCase):
    def test_the_tick_needs_a_ct_from_the_database_and_writes_the_report_with_its_seg(self):
        section = self.panel.export
        self.applied()
        expand(section.box)
        self.assertIn("DICOM database", section.structuredBox.toolTip)
        slicer.util.saveNode(self.ct, str(self.folder / "ct.nrrd"))
        subprocess.run(
            [sys.executable, "-c", _WRITE, self.folder, REPOSITORY, REPOSITORY / "Testing"], check=True
        )
        images = sorted(
            map(pydicom.dcmread, (self.folder / "series").iterdir()), key=lambda each: each.InstanceNumber
        )
        files = {str(each.SOPInstanceUID): str(each.filename) for each in images}
        self.ct.SetAttribute("DICOM.instanceUIDs", " ".join(files))
        self.settle()
        self.press(section.structuredBox)
        database, folder = types.SimpleNamespace(fileForInstance=files.get), self.folder / "out"
        folder.mkdir()
        with mock.patch.object(slicer, "dicomDatabase", database, create=True), answering(folder):
            self.press(section.saveButton)
        self.assertEqual(section.messageLabel.text, f"Saved in {folder}")
        written = {each.Modality: each for each in map(pydicom.dcmread, folder.glob("*.dcm"))}
        self.assertEqual(set(written), {"SR", "SEG"})
        self.assertEqual(written["SR"].StudyInstanceUID, images[0].StudyInstanceUID)
