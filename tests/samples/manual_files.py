"""Small stand-ins for the files that the manual's snippets open."""

import numpy as np
from astropy.io import fits
from harness import source
from paraview import simple

from .athena import write_athdf
from .atmospheres import granules, magnetised
from .channel_files import Scan, must_variables, write_mat, write_uff
from .data import Data
from .flows import texture
from .kspace import random_values, write_cfl, write_parboil
from .magnetograms import drifting_field, write_sharp
from .raw_files import lines_of, write_twix
from .scans import Scene
from .sequences import gradient_echo, two_slices
from .snapshots import write_muram
from .speckle import rf_frame, write_metaimage
from .spectra import HINODE_WAVELENGTHS, random_atmosphere, triplet, write_hinode_scan

AIA_LEVELS = {94: 9, 131: 40, 171: 700, 193: 900, 211: 400, 335: 25}


def save(path, data, times=(), **options):
    proxy = source(data, times=times)
    proxy.UpdatePipeline()
    simple.SaveData(str(path), proxy, **options)
    simple.Delete(proxy)


def write_solar_images(folder):
    def write(name, step, level, side=48, **cards):
        y, x = np.mgrid[:side, :side]
        cards |= {"CDELT1": 0.6, "CDELT2": 0.6, "CUNIT1": "arcsec", "CUNIT2": "arcsec"}
        cards |= {"CRPIX1": 20.0, "CRPIX2": 30.0}
        cards["DATE-OBS"] = f"2014-01-01T00:0{step}:00"
        image = level * np.exp(0.2 * texture(x - 0.4 * step, y))
        (folder / name).parent.mkdir(exist_ok=True)
        fits.writeto(folder / name, image.astype("f4"), fits.Header(cards.items()))

    for band, level in AIA_LEVELS.items():
        aia = {"TELESCOP": "SDO/AIA", "INSTRUME": "AIA_1", "WAVELNTH": band, "EXPTIME": 2.0}
        write(f"AIA20140101_0000_{band:04d}.fits", 0, level, **aia)
        for step in (0, 1):
            write(f"aia/{step}_{band}.fits", step, level, **aia)
    for step in (0, 1):
        write(f"hmi/{step}.fits", step, 5e4)
        write_sharp(folder / "sharp", drifting_field(0.3 * step), 12 * step)
    (folder / "scan").mkdir()
    atmosphere = random_atmosphere((1, 6, 5))
    atmosphere["FieldStrength"][0, :3] = 0
    cube = triplet(atmosphere, HINODE_WAVELENGTHS, 6302.4931)
    write_hinode_scan(folder / "scan", 2e4 * cube.transpose(2, 3, 1, 0))


def write_simulations(folder):
    gas = magnetised(granules((6, 6, 20))).but(spacing=(1.0, 1.0, 0.2))
    short = {"T": gas.arrays["Temperature"], "rho": gas.arrays["Density"]}
    save(folder / "snapshot.vtr", gas.but(arrays={**gas.arrays, **short}).as_rectilinear())
    ones = np.ones((4, 4, 4))
    pluto = Data({"prs": ones, "rho": ones}, spacing=(0.1, 0.1, 0.1), cells=True)
    save(folder / "data.0001.vtk", pluto.as_rectilinear())
    for step in range(2):
        write_athdf(folder / f"loop.out1.{step:05d}.athdf", depth=0, time=0.1 * step)
    write_athdf(folder / "cme.out1.00001.athdf", depth=0, coordinates="spherical_polar")
    (folder / "3D").mkdir()
    for step in (4000, 5000):
        header = folder / f"3D/Header.{step:06d}"
        write_muram(header, (20, 6, 6), step)
        for name, values in (("eosT", short["T"]), ("result_prim_0", short["rho"])):
            np.moveaxis(values, 0, -1).astype("<f4").tofile(header.with_stem(name))


def write_medical_data(folder):
    z, y, x = np.mgrid[:5, :9, :9]
    phantom = Data({"ProtonDensity": 1.0 + (x > y)}, (10.0, 10.0, 10.0), (-40.0, -40.0, -20.0))
    save(folder / "phantom.vti", phantom)
    (folder / "epi.seq").write_text(two_slices().replace("FOV 0.2 0.1", "FOV 0.6 0.6"))
    (folder / "gre.seq").write_text(gradient_echo())
    lines = lines_of(Scene(16, 2), oversampled=True)
    later = [{**line, "echo": 1, "signal": 0.7 * line["signal"]} for line in lines]
    write_twix(folder / "meas.dat", lines + later, 16)
    write_cfl(folder / "ksp", random_values(1, 50, 4, 2))
    write_cfl(folder / "traj", np.random.default_rng(1).uniform(-4, 4, (3, 50, 4)))
    write_cfl(folder / "sens", random_values(8, 8, 8, 2))
    write_parboil(folder / "64_64_64_dataset.bin", 20, 30)


def write_rf_frames(folder):
    write_uff(folder / "scan.uff", Scan())
    write_mat(folder / "disk.mat", must_variables(Scan(frames=6), PRF=5000))
    for step in range(3):
        rf = rf_frame(200, 40, lambda x, y, step=step: (x * (1 - 0.01 * step), y))
        write_metaimage(folder / f"rf{step}.mhd", rf[0])


def write_all(folder):
    write_rf_frames(folder)
    write_solar_images(folder)
    write_simulations(folder)
    write_medical_data(folder)
