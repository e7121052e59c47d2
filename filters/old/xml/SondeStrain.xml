<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeStrain" label="Sonde Strain" class="vtkSondeStrain">
      <Documentation short_help="Compute the strain of a displacement."
                     long_help="Compute the strain tensor, and the principal and shear strains, of a displacement on an image by least squares.">
        Gives Strain (XX, YY, ZZ, XY, YZ, XZ in world axes; stretching is positive),
        MaximumPrincipalStrain, MinimumPrincipalStrain, MaximumShearStrain and Valid, and for
        ultrasound AxialStrain and LateralStrain.
      </Documentation>
      <SondeFragment file="input" help="A plane or a volume with a displacement, such as either tracking filter gives." />
      <SondeFragment file="strain" measure="0" />
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
