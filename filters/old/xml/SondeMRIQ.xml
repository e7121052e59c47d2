<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeMRIQ" label="Sonde MRIQ" class="vtkSondeMRIQ">
      <Documentation short_help="Sum k-space samples at points."
                     long_help="Sum k-space samples at points: the Q of Parboil's benchmark, or the adjoint FHd.">
        Q is the sum of |Signal|^2 exp(2 pi i k.x), and FHd that of Signal exp(2 pi i k.x). k and the
        coordinates x are taken as they are, so their product must be in cycles. For an image from
        the samples, use Sonde MRI Reconstruction.
      </Documentation>
      <SondeFragment file="input" help="Where to sum: an image, or any points." />
      <SondeFragment file="table_input" name="KSpace" label="K Space" port="1"
                     help="A table with Kx, Ky, Kz and Signal." />
      <IntVectorProperty name="Quantity" command="SetQuantity" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Q" />
          <Entry value="1" text="FHd" />
        </EnumerationDomain>
        <Documentation>The sum, and the name of its array. Q adds up the coils; FHd has two
        components for each.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Direct" />
          <Entry value="2" text="NUFFT" />
        </EnumerationDomain>
        <Documentation>Auto takes the faster one, and records it as the field data SumMethod. The
        non-uniform FFT needs an evenly spaced image.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="Tolerance" label="Tolerance" default="1e-5"
                     help="The relative error in the root mean square, from 1e-12 to 0.1. Below 1e-6 the sum is direct, and in double precision." />
      <SondeFragment file="backend" />
      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
