<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeContinuumImage" label="Sonde Continuum Image"
                 class="vtkSondeContinuumImage">
      <Documentation short_help="See a simulated atmosphere in white light."
                     long_help="The continuum image of a simulated solar atmosphere, from any direction.">
        Solves radiative transfer in LTE along parallel rays through temperature and density, with
        the opacity of solar gas. The output is an image in the plane normal to the line of sight,
        with Intensity (erg/s/cm^2/Hz/sr), OpticalDepth (of the whole ray), Tau1Height (where the
        optical depth reaches 1, in the coordinates' unit; NaN if it never does) and Valid.
      </Documentation>
      <SondeFragment file="view" />

      <DoubleVectorProperty name="Wavelength" command="SetWavelength" number_of_elements="1"
                            default_values="5000">
        <DoubleRangeDomain name="range" min="4000" max="16000" />
        <Documentation>In Angstrom, in air; from 4000 to 16000.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Refinement" command="SetRefinement" number_of_elements="1"
                            default_values="1" panel_visibility="advanced">
        <Documentation>Multiplies the number of steps within cells in which the plasma changes fast.
        At 1 the steps cost about 0.1% in intensity, and that falls with the square. From 0.1 to
        32.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="ComputeOpticalDepth" label="Compute Optical Depth"
                         command="SetComputeOpticalDepth" number_of_elements="1" default_values="1"
                         panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Without the array OpticalDepth, rays stop where they are opaque, which saves
        time in a deep grid.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Continuum (Angstrom)">
        <Property name="Wavelength" />
        <Property name="Refinement" />
        <Property name="ComputeOpticalDepth" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Surface" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
