"""One structure written in every format, mostly by other libraries than those that read it."""

import meshio
import nibabel as nib
import nrrd
import numpy as np
import SimpleITK
from shapes import bean, blob_labels, polydata, write_nifti
from vtkmodules.vtkIOGeometry import vtkBYUWriter

MESH = bean(subdivisions=2)
LABELS = blob_labels()
AFFINE = np.array([[0.9, 0.2, 0, -40], [-0.2, 0.9, 0.3, 12], [0, -0.1, 1.8, 7], [0, 0, 0, 1]])
AFFINE[:3, :3] = np.linalg.qr(AFFINE[:3, :3])[0] * [-0.9, 1.1, 1.8]
LPS = np.array([-1, -1, 1])


def _itk(path):
    image, spacing = SimpleITK.GetImageFromArray(LABELS.T), np.linalg.norm(AFFINE[:3, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetOrigin(LPS * AFFINE[:3, 3])
    image.SetDirection((LPS[:, None] * AFFINE[:3, :3] / spacing).ravel())
    SimpleITK.WriteImage(image, path, useCompression=path.stem == "packed")


def _microns(path):
    image = nib.Nifti1Image(LABELS, AFFINE * [[1000], [1000], [1000], [1]])
    image.header.set_xyzt_units("micron")
    nib.save(image, path)


def _scaled(path):
    image = nib.Nifti1Image(LABELS.astype(float), AFFINE)
    image.set_data_dtype(np.int16)
    nib.save(image, path)


def _segmentation(path):
    header = {"space": "right-anterior-superior", "space origin": AFFINE[:3, 3]}
    header["space directions"] = np.vstack([np.full(3, np.nan), AFFINE[:3, :3].T])
    for number, (name, layer, value) in enumerate([("Left hippocampus", 0, 17), ("Tumour", 0, 53), ("Oedema", 1, 53)]):
        header |= {f"Segment{number}_Name": name, f"Segment{number}_Layer": layer, f"Segment{number}_LabelValue": value}
    nrrd.write(str(path), np.stack([LABELS, 53 * (LABELS == 17).astype(np.uint8)]), header)


VOLUMES = {
    "plain.nii": lambda path: write_nifti(path, LABELS, AFFINE),
    "packed.nii.gz": lambda path: write_nifti(path, LABELS, AFFINE),
    "reordered.nii": lambda path: nib.save(
        nib.Nifti1Image(LABELS, AFFINE).as_reoriented([[2, -1], [0, 1], [1, 1]]), path
    ),
    "frame.nii": lambda path: write_nifti(path, LABELS[..., None], AFFINE),
    "nan.nii": lambda path: write_nifti(path, np.where(LABELS, LABELS, np.nan).astype("f4"), AFFINE),
    "scaled.nii": _scaled,
    "microns.nii": _microns,
    "two.nii": lambda path: nib.save(nib.Nifti2Image(LABELS, AFFINE), path),
    "pair.hdr": lambda path: nib.save(nib.Nifti1Pair(LABELS, AFFINE), path),
    "aseg.mgz": lambda path: nib.save(nib.MGHImage(LABELS.astype(np.int32), AFFINE), path),
    "slicer.seg.nrrd": _segmentation,
    **dict.fromkeys(["plain.nrrd", "packed.nrrd", "detached.nhdr", "plain.mha", "packed.mha", "detached.mhd"], _itk),
}


def _meshio(path, **options):
    meshio.write_points_cells(path, MESH.vertices, [("triangle", MESH.faces.astype("i4"))], **options)


def _marked_lps(path):
    mesh = polydata(MESH).scale(LPS)
    mesh.field_data["SPACE"] = ["LPS"]
    mesh.save(path)


def _lps_ply(path):
    polydata(MESH).scale(LPS).save(path)
    path.write_bytes(path.read_bytes().replace(b"comment", b"comment SPACE=LPS\ncomment", 1))


def _seams(path):
    vertices = [f"v {x} {y} {z}" for x, y, z in MESH.vertices] + [f"vt {k / 999} 0" for k in range(MESH.faces.size)]
    faces = [
        f"usemtl m{k % 3}\nf {a}/{3 * k + 1} {b}/{3 * k + 2} {c}/{3 * k + 3}"
        for k, (a, b, c) in enumerate(MESH.faces + 1)
    ]
    path.write_text("\r\n".join(["# made for a test", *vertices, *faces]))


def _byu(path):
    writer = vtkBYUWriter()
    writer.SetGeometryFileName(str(path))
    writer.SetInputData(polydata(MESH))
    writer.Write()


def _gifti(path):
    arrays = [(MESH.vertices.astype("f4"), "NIFTI_INTENT_POINTSET"), (MESH.faces.astype("i4"), "NIFTI_INTENT_TRIANGLE")]
    nib.save(nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(*array) for array in arrays]), path)


def _freesurfer(path):
    offset = np.array([5.0, -18, 3])
    about = {
        "head": [2, 0, 20],
        "valid": "1",
        "filename": "x",
        "volume": [256] * 3,
        "voxelsize": [1] * 3,
        "cras": offset,
    }
    about |= {"xras": [-1, 0, 0], "yras": [0, 0, -1], "zras": [0, 1, 0]}
    nib.freesurfer.write_geometry(path, MESH.vertices - offset, MESH.faces, "created", about)


MESHES = {
    "binary.ply": _meshio,
    "text.ply": lambda path: _meshio(path, binary=False),
    "lps.ply": _lps_ply,
    "plain.obj": _meshio,
    "seams.obj": _seams,
    "plain.off": _meshio,
    "binary.stl": lambda path: polydata(MESH).save(path),
    "text.stl": lambda path: polydata(MESH).save(path, binary=False),
    "binary.vtk": lambda path: polydata(MESH).save(path),
    "text.vtk": lambda path: polydata(MESH).save(path, binary=False),
    "strips.vtk": lambda path: polydata(MESH).strip().save(path),
    "grid.vtk": _meshio,
    "lps.vtp": _marked_lps,
    "plain.byu": _byu,
    "plain.surf.gii": _gifti,
    "lh.white": _freesurfer,
}


def written(folder, name):
    (VOLUMES | MESHES)[name](folder / name)
    return folder / name
