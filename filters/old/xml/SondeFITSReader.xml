<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeFITSReader" label="Sonde FITS Reader" class="vtkSondeFITSReader">
      <Documentation short_help="Read FITS images."
                     long_help="Read plain and compressed FITS images and cubes, and a list of files as a time series.">
        The array Image holds the file's own values, at the header's coordinates. The time is in
        seconds from the first file. AIA's channels of one time form one step, and also give AIA171
        and so on in DN/s. The header and LengthScale become field data. Stokes cubes, and HMI's 24
        files of one time, give the array Stokes.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="AddFileName"
                            clean_command="ClearFileNames" repeat_command="1"
                            number_of_elements="0" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>One file or many, in any order: their dates sort them.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="HDU" label="HDU" command="SetHDU" number_of_elements="1"
                         default_values="-1">
        <IntRangeDomain name="range" min="-1" />
        <Documentation>The header and data unit that becomes Image, counted from 0. -1 takes the
        first with an image. Later images of the same size become further arrays.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="AxisOrder" label="Axis Order" command="SetAxisOrder"
                            number_of_elements="1" default_values="">
        <Documentation>Reads the file as a Stokes cube whose axes, from NAXIS1 on, are as named:
        x, y, wavelength and stokes, in any order. If empty, the header's CTYPE cards
        decide.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper />
        <Documentation>The times of the steps, in seconds.</Documentation>
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory extensions="fits fit fts fz fits.gz fts.gz FITS FIT FTS"
                       file_description="FITS images" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
